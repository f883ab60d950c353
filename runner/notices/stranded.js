// Written by heartbeats. When a job's Python no longer starts it, this says so, once a day.
// It is JScript because Windows Script Host, unlike cmd and PowerShell, opens no window.
var shell = new ActiveXObject("WScript.Shell");
var files = new ActiveXObject("Scripting.FileSystemObject");
var here = files.GetParentFolderName(WScript.ScriptFullName);
var WRITE = 2, APPEND = 8, HIDDEN = 0, NORMAL = 1, WARNING = 48;

function two(number) {
    return (number < 10 ? "0" : "") + number;
}

var now = new Date();
var today = [now.getFullYear(), two(now.getMonth() + 1), two(now.getDate())].join("-");
var time = [two(now.getHours()), two(now.getMinutes()), two(now.getSeconds())].join(":");

function put(path, mode, text) {
    try {
        var file = files.OpenTextFile(path, mode, true);
        file.Write(text);
        file.Close();
    } catch (error) {
        // One folder that cannot be written must not hide the others, or the notice.
    }
}

function isDoneToday(mark) {
    if (!files.FileExists(mark)) return false;
    var file = files.OpenTextFile(mark);
    var day = file.AtEndOfStream ? "" : file.Read(today.length);
    file.Close();
    return day == today;
}

function starts(python) {
    // The windowless launcher of a broken environment would wait behind a message box.
    var program = python.replace(/pythonw\.exe$/i, "python.exe");
    try {
        return files.FileExists(python) &&
            shell.Run('"' + program + '" -I -c "' + data.probe + '"', HIDDEN, true) == 0;
    } catch (error) {
        return false;
    }
}

function fail(folder) {
    var id = today.replace(/-/g, "") + "-" + time.replace(/:/g, "") + "-0000";
    var seconds = Math.floor(now.getTime() / 1000);
    var line = "FAIL " + today + " " + time + " run " + id + " : " + data.summary + "\n";
    put(folder + "\\history.jsonl", APPEND, "\n" + data.record + ', "id": "' + id +
        '", "started": ' + seconds + ', "ended": ' + seconds +
        ', "utc_offset": ' + (0 - 60 * now.getTimezoneOffset()) + "}\n");
    put(folder + "\\runs.log", APPEND, line);
    put(folder + "\\status.txt", WRITE, line);
}

// Whether it leaves a job stranded.
function check(python, mark) {
    var works = starts(python), stranded = false;
    if (!works) {
        // The second try outlasts an upgrade that is going on.
        try {
            WScript.Sleep(3000);
        } catch (error) {
            // Wine cannot sleep.
        }
        works = starts(python);
    }
    if (works) {
        if (files.FileExists(mark)) files.DeleteFile(mark);
        return false;
    }
    var isNews = !isDoneToday(mark), folders = data.folders[python];
    for (var index = 0; index < folders.length; index++) {
        var folder = folders[index];
        if (files.FileExists(folder + "\\job.json") && !files.FileExists(folder + "\\hold.json")) {
            stranded = true;
            if (isNews) fail(folder);
        }
    }
    put(mark, WRITE, today);
    return stranded;
}

var told = here + "\\stranded-told";
if (WScript.Arguments.length) {
    put(told, WRITE, today);
    shell.Popup(data.notice, 24 * 3600, data.title, WARNING);
} else {
    var count = 0, stranded = false;
    for (var python in data.folders) {
        if (check(python, here + "\\stranded-" + ++count)) stranded = true;
    }
    if (stranded && !isDoneToday(told)) {
        // In a process of its own, so that the task does not wait for a click.
        var again = '"' + WScript.FullName + '" //E:JScript "' + WScript.ScriptFullName + '" tell';
        shell.Run(again, NORMAL, false);
    }
}
