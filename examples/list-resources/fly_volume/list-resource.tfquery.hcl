list "fly_volume" "all" {
  provider = fly

  config {
    app = "my-app"
  }
}
