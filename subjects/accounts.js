// Transfers between long-lived accounts, each with a short history, and a report on them.
var state = seed + 1;

function below(bound) {
    state = state * 16807 % 2147483647;
    return state % bound;
}

var accounts = [];
for (var index = 0; index < 20000; index++) {
    accounts.push({name: "account" + index, branch: "branch" + below(50), balance: 0, history: []});
}

function post(account, amount, other) {
    account.balance += amount;
    account.history.push({amount: amount, other: other});
    if (account.history.length > 3) {
        account.history.shift();
    }
}

function round() {
    for (var step = 0; step < 20000; step++) {
        var from = accounts[below(accounts.length)];
        var to = accounts[below(accounts.length)];
        var amount = below(1000);
        post(from, -amount, to);
        post(to, amount, from);
    }
    var branches = {};
    accounts.filter(function (account) { return account.balance > 0; }).forEach(function (account) {
        (branches[account.branch] = branches[account.branch] || []).push(account);
    });
    return Object.keys(branches).map(function (branch) {
        return branches[branch]
            .sort(function (left, right) { return right.balance - left.balance; })
            .slice(0, 10)
            .map(function (account) { return account.name + "=" + account.balance; })
            .join();
    }).join().length;
}
