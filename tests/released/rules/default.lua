-- The target that is used when none is named. A default.lua on your own search path takes its place.
return {
  about = "Used when no target is named",
  abstract = true,
  extends = "ascend950",
}
