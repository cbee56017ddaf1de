// Command greeter is the handler of the quick start: it answers a name with a greeting.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
)

func greet(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	var name string
	if err := json.NewDecoder(r.Body).Decode(&name); err != nil {
		w.Header().Set("Satay-Retry", "never") // The same input would fail again.
		w.WriteHeader(http.StatusUnprocessableEntity)
		fmt.Fprint(w, `{"error": {"type": "NameError", "message": "send a name as a string"}}`)
		return
	}
	if err := json.NewEncoder(w).Encode("Hello, " + name); err != nil {
		log.Print(err)
	}
}

func main() {
	addr := flag.String("addr", "127.0.0.1:9000", "where to listen")
	flag.Parse()
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /greet", greet)
	fmt.Printf("The greeter is listening on http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
