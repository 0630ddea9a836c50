// The same value, behind a zero that the driver cannot see, since grids are one-dimensional. It
// could otherwise fuse or reorder the arithmetic on both sides, and so round differently. An XOR
// would be slower, and two in a row would cancel.
#ifndef SEALED_GLSL
#define SEALED_GLSL

float sealed(float value) {
    return uintBitsToFloat(floatBitsToUint(value) + gl_WorkGroupID.y);
}

vec4 sealed(vec4 value) {
    return uintBitsToFloat(floatBitsToUint(value) + gl_WorkGroupID.y);
}

// For the bits of an expression's element.
uvec2 sealed(uvec2 bits) {
    return uvec2(bits.x + gl_WorkGroupID.y, bits.y);
}

#endif
