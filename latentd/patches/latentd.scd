// Start latentd, and evaluate this file. It needs no audio server. Then, for example:
//
//   ~latentd.(\xy, 0.3, 0.7);
//   ~latentd.(\mode, "drone");
//   Pbind(\type, \latentd, \chord, Pseq(["C3", "Am2", "F2", "G2"], inf), \dur, 2).play;
//   Pbind(\type, \latentd, \x, Pbrown(0.0, 1.0, 0.1), \y, 0.5, \midinote, 60, \dur, 0.25).play;
//
// ~latentdState holds what latentd last reported. Set ~latentdAddr first to reach another port.
(
var square = Rect(*$square), readout = Rect(*$readout), size = $size;
// Kind, name, caption, the caption's place, its own place, low, high, default, whole numbers only, choices
var controls = $controls;
var names = $names;
var areas = $areas;
var address = ~latentdAddr ?? { NetAddr($host, $port) };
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
subscriber = SkipJack({ send.(\subscribe, NetAddr.langPort) }, $resubscribe_s, name: \latentd);
send.(\subscribe, NetAddr.langPort);
window.onClose = { subscriber.stop; thisProcess.removeOSCRecvFunc(listener) };
window.front;
)
