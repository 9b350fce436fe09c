terraform import fly_ip.public my-app,2001:db8::1
