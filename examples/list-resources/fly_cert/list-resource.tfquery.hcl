list "fly_cert" "all" {
  provider = fly

  config {
    app = "my-app"
  }
}
