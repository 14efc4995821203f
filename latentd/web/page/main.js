import "./computer-keys.js";
import "./controls.js";
import "./fingers.js";
import "./learn.js";
import "./meters.js";
import "./pad.js";
import "./path-editor.js";
import "./piano.js";
import "./recordings.js";
import "./sound.js";
import { connect } from "./live.js";

connect();
