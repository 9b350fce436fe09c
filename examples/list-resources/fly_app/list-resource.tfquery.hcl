list "fly_app" "all" {
  provider = fly

  config {
    org = "personal"
  }
}
