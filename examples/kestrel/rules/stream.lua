-- Each op's commands, and the two files: the stream, and its listing.
return {
  declare = {
    decisions = {
      op_commands = { scope = "op", about = "What carries an op out.", results = { commands = { type = "record" } } },
    },
  },
  decisions = {
    op_commands = {
      rule "shares_bytes" { when = "action != 'kernel'", commands = "nothing" },
      rule "moves" {
        when = "family != ''", commands = "in_order([clear(m) if m.zeros else copy(m) for m in moves])",
      },
      rule "unusual" { when = "obstacle != ''", refuse = "Kestrel cannot run this $(quoted(type)): $obstacle" },
      rule "unknown" { when = "domain != 'kestrel'", refuse = "Kestrel has no command for $(quoted(type))" },
      rule "lookup" { when = "type == 'Lookup'", commands = "lookup(data.elements)" },
      rule "softmax" { when = "type == 'Softmax'", commands = "softmax(data.elements / in_channels, in_channels)" },
      rule "layer" { commands = "pipeline" },
    },
    -- No kernel is left to the caller. Its text is only a heading, since the files below print its commands.
    op_code = { replace = true, rule "heading" { use = "heading", variant = "op_commands" } },
  },
  facts = {
    file = {
      constants = "[t for t in tensors if t.constant]",
      preface = [[in_order([chip(spaces[0].size, spaces[1].size)]
        + [input(t) for t in inputs] + [output(t) for t in outputs] + [rom_data(t) for t in constants])]],
      body = [[join([preface.bytes] + [op.commands.bytes for op in ops] + [end_of_stream().bytes]
        + [reinterpret(reshape(t.data, [-1]), 'uint8') for t in constants], 0)]],
      checksum = "sum(body, [0])[0] % (1 << 31)",
      stream = "join([packed([[0x4C54534B, 32], [checksum, 32]], 'little'), body], 0)", -- after "KSTL"
    },
  },
  files = { ["model.kcs"] = { bytes = "stream" }, ["model.txt"] = "listing" },
  templates = {
    heading = "$(quoted(name)): $(quoted(type))",
    listing = [[
$(preface.text)$\
$for(op in ops if op.action == 'kernel')

$(op.code)
$(op.commands.text)$\
$end

$(end_of_stream().text)]],
  },
}
