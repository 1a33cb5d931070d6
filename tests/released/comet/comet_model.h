// What Comet's pair instruction does, for `npurules verify --model`. The limit is the device's, not the rule file's.
template <typename T>
void ConcatPair(LocalTensor<T> &y, LocalTensor<T> &a, uint32_t a_cols, LocalTensor<T> &b, uint32_t b_cols,
                uint32_t rows) {
    NPR_REQUIRE(a_cols * sizeof(T) <= 64 && b_cols * sizeof(T) <= 64, "rows of %u and %u elements", a_cols, b_cols);
    for (uint32_t row = 0, at = 0; row < rows; row++)
        for (uint32_t k = 0; k < a_cols + b_cols; k++)
            y.SetValue(at++, k < a_cols ? a.GetValue(row * a_cols + k) : b.GetValue(row * b_cols + k - a_cols));
}
