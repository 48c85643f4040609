return { name = "Fleet", map = "sea.obj" }
