-- Ops whose results nothing reads go. Only ops of known meaning do: a kernel of the caller's may do more than it says.
return {
  rewrites = {
    rule "dead" {
      match = "_",
      when = [[all(y.reader_count == 0 and not y.graph_output for y in outputs) and not effects
        and (domain == 'tflite' or standard_domain and type in ['DequantizeLinear', 'QuantizeLinear']
          or chosen_family != '')]],
      ops = {},
    },
  },
}
