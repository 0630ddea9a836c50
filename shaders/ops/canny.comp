#version 310 es
// Keeps the pixels where the gradient peaks along its own direction, by OpenCV's integer rules.
// They become 255 above the high threshold and 1 above the low one, unless the image is too thin
// for any two to touch.
#include "../stencil/schedule.glsl"
#include "../stencil/at.glsl"

// tan(22.5 degrees) and tan(67.5 degrees), times 2^15.
const int SHALLOW = 13573, STEEP = 79109;

// The first half of the Sobel filters, down a column.
struct Column {
    ivec3 sums, slopes;
};

Column column_at(int x) {
    ivec3 above = ivec3(at(-2, x), at(-1, x), at(0, x));
    ivec3 below = ivec3(above.z, at(1, x), at(2, x));
    return Column(above + 2 * ivec3(above.yz, below.y) + below, below - above);
}

Value formula() {
    // The window slides from left to right. Each vector is for the rows above, level and below.
    Column older = Column(ivec3(0), ivec3(0)), old = older;
    ivec3 left = ivec3(0), middle = left, right = left;
    ivec2 gradient = ivec2(0);
    ivec3 rows_inside = ivec3(pos.y > 0, true, pos.y + 1 < extent.y);
    FOR_UNROLLED(i, WIDTH) {
        Column next = column_at(i - 2);
        ivec3 dx = next.sums - older.sums, dy = older.slopes + 2 * old.slopes + next.slopes;
        older = old;
        old = next;
        left = middle;
        middle = right;
        // Magnitudes are zero outside the image.
        right = (L2 != 0 ? dx * dx + dy * dy : abs(dx) + abs(dy)) * rows_inside;
        right = mix(ivec3(0), right, bvec3(uint(pos.x + i - 3) < uint(extent.x)));
        gradient = mix(gradient, ivec2(dx.y, dy.y), bvec2(i == 3));
    }
    // What it must exceed. Along a row or a column, it may equal the later neighbour.
    int across = abs(gradient.x), down = abs(gradient.y) << 15;
    int rival = mix(max(left.x, right.z), max(right.x, left.z), (gradient.x ^ gradient.y) < 0);
    rival = mix(rival, max(middle.x, middle.z - 1), down > STEEP * across);
    rival = mix(rival, max(left.y, right.y - 1), down < SHALLOW * across);
    int one = int(param_word(0)), other = int(param_word(1));
    int kind = mix(int(min(extent.x, extent.y) > 1), 255, middle.y > max(one, other));
    return mix(0, kind, middle.y > max(rival, min(one, other)));
}
