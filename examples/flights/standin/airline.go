package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
)

type flight struct {
	Flight  string `json:"flight"`
	Arrives string `json:"arrives"`
	Stops   int    `json:"stops"`
	Price   int    `json:"price"`
}

// timetable lists the daily flights to each airport.
var timetable = map[string][]flight{
	"BOS": {{"AA905", "07:20", 0, 264}, {"UA212", "08:15", 0, 189}, {"DL88", "11:40", 1, 129}},
	"DEN": {{"UA540", "10:05", 0, 231}, {"WN1733", "15:30", 1, 118}},
	"JFK": {{"B6416", "06:10", 0, 174}, {"DL402", "08:45", 0, 259}, {"AA76", "16:20", 0, 198}},
	"ORD": {{"AA2251", "12:35", 0, 142}, {"UA1190", "18:50", 0, 167}},
	"SEA": {{"AS331", "13:10", 0, 156}, {"WN2047", "17:45", 1, 97}, {"DL2790", "20:05", 0, 183}},
}

func searchFlights(w http.ResponseWriter, r *http.Request) {
	respond(w, http.StatusOK, append([]flight{}, timetable[r.FormValue("to")]...))
}

func bookFlight(w http.ResponseWriter, r *http.Request) {
	var in struct{ Flight, Date string }
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		respond(w, http.StatusBadRequest, object{"error": err.Error()})
		return
	}
	for _, flights := range timetable {
		for _, f := range flights {
			if f.Flight == in.Flight {
				sum := sha256.Sum256([]byte(in.Flight + in.Date))
				respond(w, http.StatusCreated, object{"booking": fmt.Sprintf("%X", sum[:3]), "flight": f.Flight, "status": "confirmed"})
				return
			}
		}
	}
	respond(w, http.StatusNotFound, object{"error": "no such flight"})
}
