list "fly_ip" "all" {
  provider = fly

  config {
    app = "my-app"
  }
}
