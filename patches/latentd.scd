// Start latentd, and evaluate this file. It needs no audio server. Then, for example:
//
//   ~latentd.(\xy, 0.3, 0.7);
//   ~latentd.(\mode, "drone");
//   Pbind(\type, \latentd, \chord, Pseq(["C3", "Am2", "F2", "G2"], inf), \dur, 2).play;
//   Pbind(\type, \latentd, \x, Pbrown(0.0, 1.0, 0.1), \y, 0.5, \midinote, 60, \dur, 0.25).play;
//
// ~latentdState holds what latentd last reported. Set ~latentdAddr first to reach another port.
(
var square = Rect(*[12, 12, 396, 396]), readout = Rect(*[420, 12, 360, 30]), size = [792, 420];
// Kind, name, caption, the caption's place, its own place, low, high, default, whole numbers only, choices
var controls = [
	["choice", "mode", "mode", [420, 120, 94.0, 30], [514.0, 120, 266.0, 30], 0.0, 2, 0, false, ["strike", "morph", "drone"]],
	["fader", "snap", "snap", [420, 156, 94.0, 30], [514.0, 156, 266.0, 30], 0.0, 1.0, 0.85, false, []],
	["fader", "glide", "glide", [420, 192, 94.0, 30], [514.0, 192, 266.0, 30], 0.0, 4, 0.08, false, []],
	["fader", "gain", "gain", [420, 228, 94.0, 30], [514.0, 228, 266.0, 30], 0.0, 1.0, 0.8, false, []],
	["fader", "transpose", "transpose", [420, 264, 94.0, 30], [514.0, 264, 266.0, 30], -36, 36, 0, true, []],
	["fader", "tempo", "tempo", [420, 300, 94.0, 30], [514.0, 300, 266.0, 30], 20, 300, 100, false, []],
	["choice", "direction", "direction", [420, 336, 94.0, 30], [514.0, 336, 266.0, 30], 0.0, 2, 0, false, ["forwards", "backwards", "to-and-fro"]],
	["fader", "adventure", "adventure", [420, 372, 94.0, 30], [514.0, 372, 266.0, 30], 0.0, 1.0, 0.5, false, []],
	["button", "strike", "strike", nil, [420, 48, 116, 30], 0, 0.8, 0, false, []],
	["toggle", "transport", "transport", nil, [542, 48, 116, 30], 0.0, 1.0, 0, true, []],
	["toggle", "gesture", "gesture", nil, [664, 48, 116, 30], 0.0, 1.0, 0, true, []],
	["toggle", "harmonize", "harmonize", nil, [420, 84, 116, 30], 0.0, 1.0, 0, true, []],
	["toggle", "autopilot", "autopilot", nil, [542, 84, 116, 30], 0.0, 1.0, 0, true, []],
	["button", "panic", "panic", nil, [664, 84, 116, 30], 0, 1, 0, false, []],
];
var names = [
	["Am2", 273, 62],
	["Am3", 315, 156],
	["Bdim2", 176, 359],
	["Bdim3", 72, 361],
	["C2", 59, 154],
	["C3", 179, 68],
	["C4", 370, 78],
	["Dm2", 358, 352],
	["Dm3", 270, 345],
	["Em2", 166, 160],
	["Em3", 73, 57],
	["F2", 364, 244],
	["F3", 257, 231],
	["G2", 160, 256],
	["G3", 58, 264],
];
var areas = [
	[[12, 12, 119, 79], [0.312, 0.51, 0.287]],
	[[131, 12, 79, 20], [0.62, 0.32, 0.318]],
	[[210, 12, 119, 20], [0.404, 0.353, 0.609]],
	[[329, 12, 79, 79], [0.729, 0.412, 0.407]],
	[[131, 32, 99, 59], [0.62, 0.32, 0.318]],
	[[230, 32, 99, 59], [0.404, 0.353, 0.609]],
	[[12, 91, 40, 20], [0.516, 0.232, 0.236]],
	[[52, 91, 59, 20], [0.312, 0.51, 0.287]],
	[[111, 91, 119, 20], [0.62, 0.32, 0.318]],
	[[230, 91, 79, 20], [0.404, 0.353, 0.609]],
	[[309, 91, 99, 20], [0.729, 0.412, 0.407]],
	[[12, 111, 99, 96], [0.516, 0.232, 0.236]],
	[[111, 111, 79, 20], [0.224, 0.415, 0.202]],
	[[190, 111, 40, 20], [0.62, 0.32, 0.318]],
	[[230, 111, 39, 20], [0.404, 0.353, 0.609]],
	[[269, 111, 80, 20], [0.495, 0.445, 0.714]],
	[[349, 111, 59, 20], [0.729, 0.412, 0.407]],
	[[111, 131, 119, 56], [0.224, 0.415, 0.202]],
	[[230, 131, 138, 16], [0.495, 0.445, 0.714]],
	[[368, 131, 40, 16], [0.729, 0.412, 0.407]],
	[[230, 147, 20, 20], [0.11, 0.535, 0.431]],
	[[250, 147, 138, 20], [0.495, 0.445, 0.714]],
	[[388, 147, 20, 20], [0.729, 0.412, 0.407]],
	[[230, 167, 39, 20], [0.11, 0.535, 0.431]],
	[[269, 167, 119, 20], [0.495, 0.445, 0.714]],
	[[388, 167, 20, 20], [0.0, 0.438, 0.342]],
	[[111, 187, 99, 20], [0.224, 0.415, 0.202]],
	[[210, 187, 79, 20], [0.11, 0.535, 0.431]],
	[[289, 187, 60, 20], [0.495, 0.445, 0.714]],
	[[349, 187, 59, 20], [0.0, 0.438, 0.342]],
	[[12, 207, 79, 19], [0.163, 0.515, 0.672]],
	[[91, 207, 119, 19], [0.0, 0.419, 0.57]],
	[[210, 207, 99, 79], [0.11, 0.535, 0.431]],
	[[309, 207, 99, 79], [0.0, 0.438, 0.342]],
	[[12, 226, 99, 80], [0.163, 0.515, 0.672]],
	[[111, 226, 99, 60], [0.0, 0.419, 0.57]],
	[[111, 286, 119, 16], [0.0, 0.419, 0.57]],
	[[230, 286, 79, 16], [0.553, 0.409, 0.108]],
	[[309, 286, 40, 20], [0.457, 0.319, 0.0]],
	[[349, 286, 59, 20], [0.0, 0.438, 0.342]],
	[[111, 302, 20, 4], [0.0, 0.419, 0.57]],
	[[131, 302, 3, 4], [0.585, 0.311, 0.439]],
	[[134, 302, 17, 4], [0.0, 0.419, 0.57]],
	[[151, 302, 3, 4], [0.585, 0.311, 0.439]],
	[[154, 302, 16, 4], [0.0, 0.419, 0.57]],
	[[170, 302, 4, 4], [0.585, 0.311, 0.439]],
	[[174, 302, 13, 4], [0.0, 0.419, 0.57]],
	[[187, 302, 7, 4], [0.585, 0.311, 0.439]],
	[[194, 302, 13, 4], [0.0, 0.419, 0.57]],
	[[207, 302, 6, 4], [0.585, 0.311, 0.439]],
	[[213, 302, 13, 4], [0.0, 0.419, 0.57]],
	[[226, 302, 83, 4], [0.553, 0.409, 0.108]],
	[[12, 306, 56, 20], [0.163, 0.515, 0.672]],
	[[68, 306, 56, 20], [0.691, 0.402, 0.534]],
	[[124, 306, 36, 3], [0.585, 0.311, 0.439]],
	[[160, 306, 4, 3], [0.0, 0.419, 0.57]],
	[[164, 306, 16, 3], [0.585, 0.311, 0.439]],
	[[180, 306, 4, 3], [0.0, 0.419, 0.57]],
	[[184, 306, 36, 3], [0.585, 0.311, 0.439]],
	[[220, 306, 92, 62], [0.553, 0.409, 0.108]],
	[[312, 306, 96, 102], [0.457, 0.319, 0.0]],
	[[124, 309, 96, 59], [0.585, 0.311, 0.439]],
	[[12, 326, 112, 82], [0.691, 0.402, 0.534]],
	[[124, 368, 116, 40], [0.585, 0.311, 0.439]],
	[[240, 368, 72, 40], [0.553, 0.409, 0.108]],
];
var address = ~latentdAddr ?? { NetAddr("127.0.0.1", 8000) };
var state = (), setters = (), views = (), window, pad, subscriber;
var send = { |name ... values| address.sendMsg("/latentd/" ++ name, *values) };
var listener = { |message|
	var path = message[0].asString, name = path.drop(9).asSymbol;
	if(path.beginsWith("/latentd/")) {
		state[name] = message.drop(1).unbubble;
		{ if(window.isClosed.not) { setters[name].value(*message.drop(1)) } }.defer;
	};
};

~latentd = send;
~latentdState = state;
~latentdViews = views;

// Bundles are dated ahead, so that a pattern keeps exact time.
Event.addEventType(\latentd, { |server|
	var ahead = server.latency ? 0.2, key = ~midinote.value.round.asInteger;
	var move = case
	{ ~chord.notNil } { ["/latentd/chord", ~chord] }
	{ ~x.notNil } { ["/latentd/xy", ~x.asFloat, (~y ? 0.5).asFloat] };
	var velocity = (~velocity ? 100).asInteger, keys = key.asArray;
	// latentd holds a bundle for a minute at most.
	var seconds = ~sustain.value / thisThread.clock.tempo, wait = max(seconds - 30, 0);
	address.sendBundle(ahead, *([move].reject(_.isNil) ++ keys.collect(["/latentd/note", _, velocity])));
	SystemClock.sched(wait, {
		address.sendBundle(ahead + seconds - wait, *keys.collect(["/latentd/note", _, 0]));
		nil
	});
}, (velocity: 100));

window = ~latentdWindow = Window("latentd", Rect(100, 100, *size)).background_(Color.gray(0.85));
pad = UserView(window, square).drawFunc_({
	var x, y;
	#x, y = state[\xy] ? [0.5, 0.5];
	Pen.smoothing = false;
	Pen.translate(square.left.neg, square.top.neg);
	areas.do { |area| Pen.fillColor = Color(*area[1]); Pen.fillRect(Rect(*area[0])) };
	Pen.smoothing = true;
	names.do { |name|
		name[0].drawCenteredIn(Rect.aboutPoint(name[1]@name[2], 60, 12), Font.default, Color.white)
	};
	Pen.fillColor = Color.white;
	Pen.fillOval(Rect.aboutPoint((x * square.width)@(1 - y * square.height) + square.origin, 7, 7));
});
pad.mouseMoveAction = { |view, x, y|
	state[\xy] = [x / square.width, 1 - (y / square.height)].clip(0, 1).asFloat;
	send.(\xy, *state[\xy]);
	pad.refresh;
};
pad.mouseDownAction = pad.mouseMoveAction;
views[\xy] = pad;
setters[\xy] = { pad.refresh };
views[\region] = StaticText(window, readout).align_(\center).font_(Font(size: 24));
setters[\region] = { |name| views[\region].string = name };

controls.do { |control|
	var kind, name, title, caption, rect, low, high, default, whole, choices, spec, view;
	#kind, name, title, caption, rect, low, high, default, whole, choices = control;
	name = name.asSymbol;
	rect = Rect(*rect);
	spec = ControlSpec(low, high, step: whole.asInteger);
	caption !? { StaticText(window, Rect(*caption)).string_(title) };
	switch(kind.asSymbol,
		\fader, {
			view = Slider(window, rect).value_(spec.unmap(default));
			view.action = { send.(name, spec.map(view.value).asFloat) };
			setters[name] = { |value| view.value = spec.unmap(value) };
		},
		\choice, {
			view = PopUpMenu(window, rect).items_(choices).action_({ send.(name, view.item) });
			setters[name] = { |choice| view.value = choices.indexOfEqual(choice.asString) };
		},
		\toggle, {
			view = Button(window, rect).states_([[name], [name, Color.black, Color(0.96, 0.72, 0.3)]]);
			view.action = { send.(name, view.value) };
			setters[name] = { |value| view.value = value };
		},
		\button, { view = Button(window, rect).states_([[name]]).action_({ send.(name, high.asFloat) }) }
	);
	views[name] = view;
};

thisProcess.addOSCRecvFunc(listener);
subscriber = SkipJack({ send.(\subscribe, NetAddr.langPort) }, 2.0, name: \latentd);
send.(\subscribe, NetAddr.langPort);
window.onClose = { subscriber.stop; thisProcess.removeOSCRecvFunc(listener) };
window.front;
)
