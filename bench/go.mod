module github.com/satay-go/satay/bench

go 1.26.8
