import {
  to = fly_tigris_bucket.uploads
  identity = {
    id = "x7MqK30LpZ4Rw9e"
  }
}
