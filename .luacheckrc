std = "lua54"
max_line_length = 120
exclude_files = { "build*" }

local rule_file = { read_globals = { "rule", "KiB", "MiB", "GiB" } }
files["rules"] = rule_file
files["examples"] = rule_file
files["tests/released"] = rule_file
files["engine/cli/lua"] = { read_globals = { "cli" } }
files["engine/verify"] = files["engine/cli/lua"]
files["**/*_spec.lua"] = { std = "+busted" }
