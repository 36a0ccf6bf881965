return "-- signed"
