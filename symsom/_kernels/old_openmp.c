/* From version 19 on, Clang calls this after a dynamically scheduled loop. It is empty in LLVM's
 * OpenMP library, and absent from the older one that the macOS wheels carry. */
__attribute__((weak)) void __kmpc_dispatch_deinit(void *location, int thread) {}
