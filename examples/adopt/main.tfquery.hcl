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

list "fly_deployment" "all" {
  provider = fly
}

list "fly_egress_ip" "all" {
  provider = fly
}

list "fly_postgres_cluster" "all" {
  provider = fly
}

list "fly_postgres_database" "all" {
  provider = fly
}

list "fly_postgres_user" "all" {
  provider = fly
}

list "fly_redis" "all" {
  provider = fly
}

list "fly_tigris_bucket" "all" {
  provider = fly
}
