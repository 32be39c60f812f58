workspace(name = "drykiln")
