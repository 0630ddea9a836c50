// The end of a user's kernel. Their text comes last, so that nothing they declare can disturb ours.
#undef main
#undef p

#ifdef ERROR_FLAG_BINDING
OUTPUT(ERROR_FLAG_BINDING) ErrorFlag { uint raised; } kernel_error_flag;

void main() {
    run_schedule();
    // Once an invocation has used up llvmpipe's allowance of turns, every loop ends after one.
    int turns = 0;
    FOR_ROLLED(i, 4) turns++;
    if (turns != 4) stored_fault = CUT_SHORT;
    if (stored_fault != 0u) kernel_error_flag.raised = stored_fault;
}
#endif

Value kernel_body();
void load_kernel_params();
#ifdef RESETS_GLOBALS
void reset_kernel_globals();
#endif

uint kernel_word(int index) {
    return param_word(index);
}

Value formula() {
#ifdef RESETS_GLOBALS
    reset_kernel_globals();
#endif
    load_kernel_params();
    return kernel_body();
}

// Declares the parameters, and sets the user's names apart from ours.
#include "declarations"
#include "preamble"

KERNEL_VALUE kernel_body() {
#include "body"
}

// Defines `reset_kernel_globals`, if they change any.
#include "resets"
