-- Means over any axes. The last axes that are reduced make a run of terms, and the axes after them have `inner`
-- results side by side. Where there is only one, a vector is added across.
return {
  facts = {
    op = {
      mve_run_end = "max([-1] + reduced_axes) + 1",
      mve_run_start = [[min(a for a in range(mve_run_end + 1)
        if all(b in reduced_axes or data.shape[b] == 1 for b in range(a, mve_run_end)))]],
      mve_run_terms = "product(data.shape[mve_run_start:mve_run_end])",
      mve_mean_inner = "product(data.shape[mve_run_end:])",
    },
  },
  templates = {
    mve_mean = [[
$include(mve_header)
    for (uint32_t block = 0; block < $(result.elements / mve_mean_inner); block++) {
        int8_t *const out = call->out + block * $mve_mean_inner;
        int32_t c = 0;
$for(part in mve_parts(mve_mean_inner, 8))
        $include(mve_each_vector, part = part, length = mve_mean_inner, lanes = 8)
            int32x4_t even = vdupq_n_s32($mve_first_total), odd = even;
            $include(mve_each_run, start = 'call->in[0] + c')
                $include(mve_add_terms, part = part, terms = mve_run_terms, step = mve_mean_inner)
            }
            $include(mve_divide_totals)
            vstrbq$(part.p)_s16(out + c, y$(part.mask));
            c += 8;
        }
$end
    }
]],
    mve_mean_across = [[
$include(mve_header)
    int32_t totals[8] = {0};
    for (uint32_t done = 0; done < $(result.elements); done += 8) {
        const uint32_t count = $(result.elements) - done < 8 ? $(result.elements) - done : 8;
        for (uint32_t block = done; block < done + count; block++) {
            int32_t total = $mve_first_total;
            $include(mve_each_run, start = 'call->in[0]')
$for(part in mve_parts(mve_run_terms, 16))
                $include(mve_each_vector, part = part, length = mve_run_terms, lanes = 16)
                    total = vaddvaq_s8(total, vldrbq$(part.z)_s8(from$(part.mask)));
$if(part.mask == '')
                    from += 16;
$end
                }
$end
            }
            totals[block - done] = total;
        }
        const int32x4x2_t pairs = vld2q_s32(totals);
        int32x4_t even = pairs.val[0], odd = pairs.val[1];
        $include(mve_divide_totals)
        vstrbq_p_s16(call->out + done, y, vctp16q(count));
    }
]],

    -- Opens the loop over a block's runs. `block` counts through the earlier axes that stay, and `run` the rest.
    mve_each_run = [[
for (uint32_t run = 0; run < $(reduced_count / mve_run_terms); run++) {
    const int8_t *from = $start$\
$for(a in range(mve_run_start) if data.shape[a] > 1)$\
$let(later = [data.shape[b] for b in range(a + 1, mve_run_start) if (a in reduced_axes) == (b in reduced_axes)])$\
 + $('run' if a in reduced_axes else 'block') / $(product(later)) % $(data.shape[a]) * $(product(data.shape[a + 1:]))$\
$end;
]],
  },
}
