// A digit is DIGIT_BITS of a key. The values that it can have are shared out among the invocations.

const uint DIGITS = 1u << DIGIT_BITS;
const int DIGITS_EACH = (int(DIGITS) + GROUP_SIZE - 1) / GROUP_SIZE;

// With more invocations than digits, this is past the last.
uint own_digit(int i) {
    return LOCAL * uint(DIGITS_EACH) + uint(i);
}
