terraform import fly_machine.web my-app,3d8d9016b25e89
