/* Finds installed data from where the engine's own code lies, so that an installation can be moved. */
#pragma once

#include "core/call.h"

/* The real path of `name` in the data folder, or NULL if there is no such thing. */
const char *npr_installed_path(npr_call *call, const char *name);
