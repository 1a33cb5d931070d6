/* What Kestrel's firmware declares for the generated jobs.c. */
#ifndef KESTREL_H
#define KESTREL_H

struct job {
    const char *name;
    void (*run)(const struct job *job);
    unsigned char *addresses[8]; /* Inputs, outputs and workspaces, then NULL. */
};

void run_on_winograd(const struct job *job);
void run_on_mac(const struct job *job);
void run_on_dsp(const struct job *job);

#endif
