list "fly_app" "all" {
  provider = fly
}

list "fly_ip" "all" {
  provider = fly
}

list "fly_volume" "all" {
  provider = fly
}

list "fly_machine" "all" {
  provider = fly
}

list "fly_cert" "all" {
  provider = fly
}
