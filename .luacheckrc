std = "lua54"
max_line_length = 120
exclude_files = { "build*" }

local rule_file = { read_globals = { "rule", "KiB", "MiB", "GiB" } }
files["rules"] = rule_file
files["examples"] = rule_file
files["tests/released"] = rule_file
files["tools/cli/lua"] = { read_globals = { "cli" } }
files["tools/verify"] = files["tools/cli/lua"]
files["**/*_spec.lua"] = { std = "+busted" }
