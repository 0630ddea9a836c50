// Loops that are to be unrolled, and loops that are not.
#ifndef LOOPS_GLSL
#define LOOPS_GLSL

#define FOR_UNROLLED(i, count) UNROLL for (int i = 0; i < (count); i++)
// The count is hidden behind a zero, since some compilers unroll whatever they can.
#define FOR_ROLLED(i, count) for (int i = 0; i < (count) + int(gl_WorkGroupID.y); i++)

#endif
