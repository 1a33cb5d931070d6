-- The engine lays this under rules that have no `families`, such as a copy of the files of d8a5d3b. It has what the
-- engine then did by itself.
return {
  include = { "placement", "families", "ascend" },
}
