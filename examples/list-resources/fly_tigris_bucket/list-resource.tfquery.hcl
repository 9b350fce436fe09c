list "fly_tigris_bucket" "all" {
  provider = fly

  config {
    org = "personal"
  }
}
