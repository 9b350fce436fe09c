list "fly_redis" "all" {
  provider = fly

  config {
    org = "personal"
  }
}
