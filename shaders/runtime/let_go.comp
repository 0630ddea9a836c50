#version 310 es
// Mesa holds on to buffers, even deleted ones, until a shader that has buffers runs with others.
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Scrap { highp uint word; };

void main() {
    word = 0u;
}
