// This file only keeps the go command out of node_modules.
module github.com/watershed/watershed/web

go 1.26
