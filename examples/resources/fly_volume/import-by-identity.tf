import {
  to = fly_volume.data
  identity = {
    app = "my-app"
    id  = "vol_4m2k7v1zmp8l524y"
  }
}
