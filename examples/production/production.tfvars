environment   = "production"
domain        = "www.example.com"
web_machines  = { iad = 2, lhr = 1 }
postgres_plan = "launch"
