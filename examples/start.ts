import "./running-peak.ts";
import "./late-flights.ts";
