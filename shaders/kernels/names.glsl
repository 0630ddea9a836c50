// Comes before a schedule, and user_text.glsl after it.

// Our one name that could be a swizzle, and so cannot be renamed in the user's text.
#define p launch_parameters
#ifdef ERROR_FLAG_BINDING
#define main run_schedule
#endif
