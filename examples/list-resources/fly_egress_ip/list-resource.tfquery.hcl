list "fly_egress_ip" "all" {
  provider = fly

  config {
    app = "my-app"
  }
}
