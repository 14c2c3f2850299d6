std = "luajit"
globals = { "wrk", "setup", "init", "request", "response", "done", "id", "wrong" }
