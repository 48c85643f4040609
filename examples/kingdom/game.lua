return {
  name = "Kingdom",
  map = "world.tmj", -- marchland map generate world.tmj --size 500 --seed 3 --free-gates 100
  maps = { arena = "arena.tmj" },
  terrains = { bridge = 1 },
  time_zone = "Asia/Shanghai",
  mail = { capacity = 50, keep_days = 7, folders = { prizes = { capacity = 20, keep_days = 90 } } },
}
