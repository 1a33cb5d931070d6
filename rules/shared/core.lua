-- What any vendor's chip can start from: one unbounded space, no padding, and no segments, pool or files.
return {
  about = "The start for another vendor's chip: it only plans memory",
  abstract = true,
  include = { "shared/dtypes", "shared/lowering", "shared/planner", "shared/placement", "shared/families" },
  params = { block_alignment = 16, concat_alignment = "block_alignment" },
  decisions = {
    storage_region = {
      rule "atomic" { when = "atomic", region = "atomic" },
      rule "everything" { region = "reuse" },
    },
  },
}
