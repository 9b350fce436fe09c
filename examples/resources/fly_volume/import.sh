terraform import fly_volume.data my-app,vol_4m2k7v1zmp8l524y
