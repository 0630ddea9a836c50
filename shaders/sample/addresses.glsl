// Where the elements of the source and of the result lie, in bytes. See the host's `views.py`.
struct Strides {
    int picture, row, pixel, channel;
    // True if a pixel's channels are stored last first. `channel` then goes in stored order.
    bool is_reversed;
};

// Only the strides within a row are constants, so one shader serves any size, crop and pitch.
Strides strides_of(ivec3 given, int pixel, int dtype, int is_interleaved, int is_reversed) {
    int channel = is_interleaved == 1 && CHANNELS > 1 ? BYTES_OF(dtype) : given.z;
    return Strides(given.x, given.y, pixel, channel, is_reversed == 1);
}

#define SOURCE \
    strides_of(p.source_strides, SOURCE_PIXEL, SOURCE_DTYPE, SOURCE_INTERLEAVED, SOURCE_REVERSED)
#define DEST strides_of(p.dest_strides, DEST_PIXEL, DEST_DTYPE, DEST_INTERLEAVED, DEST_REVERSED)

// From the first plane to another.
uint start_of(Strides strides, uint plane) {
    uint picture = plane / uint(PLANAR_CHANNELS), channel = plane % uint(PLANAR_CHANNELS);
    return picture * uint(strides.picture) + channel * uint(strides.channel);
}

// From the start of a row to a cell.
uint cell_in_row(Strides strides, int x, uint cell) {
    return uint(x * strides.pixel) + cell * uint(LANES * strides.channel);
}

// Where in its cell a lane is stored.
int stored_lane(Strides strides, int lane) {
    return strides.is_reversed ? LANES - 1 - lane : lane;
}
