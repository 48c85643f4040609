return { name = "Fleet", map = "sea.json", terrains = { shallows = 3 } }
