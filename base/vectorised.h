#pragma once

// Compiles a function, with all that it calls inline, once for each width of vectors. The loader picks the widest that
// the processor has. All give the same results. Sanitizers are not ready by the time that it picks.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define DENDRO_VECTORISED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define DENDRO_VECTORISED
#endif
