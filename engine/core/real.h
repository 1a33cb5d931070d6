#pragma once

enum { NPR_REAL_TEXT_SIZE = 48 };

/* Writes a finite real so that C and JSON read it back exactly, and as no integer, whatever the locale. */
const char *npr_real_text(double real, char text[NPR_REAL_TEXT_SIZE]);
