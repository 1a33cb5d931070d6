-- Element types. Only those with a `ctype` have on-chip concat routines.
return {
  dtypes = {
    bool = { bits = 8, ctype = "uint8_t" },
    int8 = { bits = 8, ctype = "int8_t" },
    uint8 = { bits = 8, ctype = "uint8_t" },
    int16 = { bits = 16, ctype = "int16_t" },
    uint16 = { bits = 16, ctype = "uint16_t" },
    float16 = { bits = 16, ctype = "half" },
    bfloat16 = { bits = 16, ctype = "bfloat16_t" },
    int32 = { bits = 32, ctype = "int32_t" },
    uint32 = { bits = 32, ctype = "uint32_t" },
    float32 = { bits = 32, ctype = "float" },
    int64 = { bits = 64, ctype = "int64_t" },
    uint64 = { bits = 64, ctype = "uint64_t" },

    uint1 = { bits = 1 },
    int2 = { bits = 2 }, uint2 = { bits = 2 },
    int4 = { bits = 4 }, float4_e2m1 = { bits = 4 }, float4_e1m2 = { bits = 4 }, hifloat4 = { bits = 4 },
    float6_e3m2 = { bits = 6 }, float6_e2m3 = { bits = 6 },
    qint8 = { bits = 8 }, quint8 = { bits = 8 }, dual_sub_int8 = { bits = 8 }, dual_sub_uint8 = { bits = 8 },
    hifloat8 = { bits = 8 }, float8_e5m2 = { bits = 8 }, float8_e4m3fn = { bits = 8 }, float8_e8m0 = { bits = 8 },
    qint16 = { bits = 16 }, quint16 = { bits = 16 },
    qint32 = { bits = 32 }, complex32 = { bits = 32 },
    dual = { bits = 40 },
    float64 = { bits = 64 }, complex64 = { bits = 64 }, resource = { bits = 64 }, variant = { bits = 64 },
    complex128 = { bits = 128 }, string = { bits = 128 }, string_ref = { bits = 128 },
  },
}
