return {
  about = "Ascend 310P (figures of the 310P3)",
  extends = "ascend910",
  params = { ai_cores = 8, vector_cores = 7, ai_cpus = 7, l2 = 16 * MiB, device_memory = 24000000000 },
}
